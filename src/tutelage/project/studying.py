"""The former name of `auditing`."""

from tutelage.project.auditing import Auditor

Study = Auditor
