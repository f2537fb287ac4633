"""Reading the files of motif finders, scanners and databases. The content tells the format."""

from clustering.motifs.formats.records import Mention, MotifFile, Site

__all__ = ["Mention", "MotifFile", "Site", "read_motif_file"]


def read_motif_file(data: bytes, name: str) -> MotifFile:
    """Read a whole file, gzipped or not, or raise an InputError that begins with its name."""
    raise NotImplementedError
