from flyexpress.command import main

main()
