"""What can go wrong, split by what the caller can do about it."""


class JetError(Exception):
    """The base of this package's errors."""


class RequestError(JetError):
    """Jet refused one request. The client still works."""

    def __init__(self, code: str, message: str, request_id: str | float | None = None) -> None:
        # Passing every field on lets the error be pickled between processes.
        super().__init__(code, message, request_id)
        self.code = code
        self.message = message
        self.request_id = request_id

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class ProcessError(JetError):
    """The process is gone. A new client is needed."""


class StartError(ProcessError):
    """Jet is missing, or refused its flags or model. Starting it again will not help."""
