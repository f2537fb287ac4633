from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "search"

    def ready(self) -> None:
        from flyexpress.catalog.pipeline import images_changed
        from search.maps.notices import note_change

        images_changed.connect(note_change)
