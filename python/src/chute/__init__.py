"""Run Python functions and containers on GKE or Google Batch.

The package drives the `chute` command, and so talks to the installation that the command would: the one that
CHUTE_PROJECT names, or else a `chute dev` that runs in ./.chute.
"""

from chute._errors import ChuteError, JobFailed
from chute._function import Function, function
from chute._job import Job, job, submit
from chute._options import Options

__all__ = ["ChuteError", "Function", "Job", "JobFailed", "Options", "function", "job", "submit"]
