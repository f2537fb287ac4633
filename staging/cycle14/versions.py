"""The age model's versions, and training one on this site."""

from flyexpress.catalog.versions import Family
from staging.cycle14.model import SHIPPED, AgeModel

AGE = Family("age", SHIPPED, AgeModel.load)
