from flyexpress.catalog.admin import collections, genes, history, images, jobs, terms

__all__ = ["collections", "genes", "history", "images", "jobs", "terms"]
