from airflow.sdk.exceptions import AirflowException


class RowferryError(AirflowException):
    """A failure whose message gives its cause, and holds no secret."""
