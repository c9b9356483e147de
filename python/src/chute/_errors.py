"""The exceptions that the package raises."""


class ChuteError(Exception):
    """Something could not be sent or read. The message says why."""


class JobFailed(ChuteError):
    """A job ended without success.

    `traceback` is the remote traceback. It is empty if no exception ended the job, as after a cancel.
    """

    def __init__(self, message: str, job_id: str = "", state: str = "", reason: str = "", traceback: str = "") -> None:
        super().__init__(message)
        self.job_id = job_id
        self.state = state
        self.reason = reason
        self.traceback = traceback
