from django.apps import AppConfig


class Cycle14Config(AppConfig):
    name = "staging.cycle14"
    verbose_name = "Confocal"
