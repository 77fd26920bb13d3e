"""The stored project as users see it."""

from tutelage.project.project import Project

__all__ = ["Project"]
