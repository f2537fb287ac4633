"""Judge every search method by fold, as `flyexpress evaluate search` does, with no database.

python -m benchmarks.anatomy_search DATA
"""

from benchmarks.anatomy_data import examples, print_rows
from benchmarks.imaging_data import embryos_folder
from search.evaluation import evaluate

if __name__ == "__main__":
    print_rows(evaluate(examples(embryos_folder(__doc__) / "staged.csv")).rows())
