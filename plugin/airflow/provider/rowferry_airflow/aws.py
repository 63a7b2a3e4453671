from airflow.sdk import Connection

from rowferry_airflow.connections import extras_of
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.masking import Masker

VARIABLES = {
    "aws_access_key_id": "AWS_ACCESS_KEY_ID",
    "aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "aws_session_token": "AWS_SESSION_TOKEN",
    "region_name": "AWS_REGION",
    "endpoint_url": "ROWFERRY_S3ENDPOINT",
    "profile_name": "ROWFERRY_CLOUDPROFILE",
}


def aws_variables(connection: Connection, masker: Masker) -> dict[str, str]:
    """The runner's variables for a Connection of the type `aws`."""
    name = f"The Connection {connection.conn_id}"
    if connection.conn_type != "aws":
        raise RowferryError(f"{name} has the type {connection.conn_type}. aws_conn_id takes one of the type aws.")
    extras = extras_of(connection)
    if connection.login or connection.password:
        extras.update(aws_access_key_id=connection.login, aws_secret_access_key=connection.password)
    if extras.get("verify") is True:
        del extras["verify"]
    if unknown := sorted(extras.keys() - VARIABLES.keys()):
        raise RowferryError(
            f"{name} has extras that rowferry cannot honour: {', '.join(unknown)}. It takes {', '.join(VARIABLES)}."
        )
    if bool(extras.get("aws_access_key_id")) != bool(extras.get("aws_secret_access_key")):
        raise RowferryError(f"{name} has half of a key. Give both its login and its password, or neither.")
    variables = {VARIABLES[extra]: str(value) for extra, value in extras.items()}
    masker.add(variables.get("AWS_SECRET_ACCESS_KEY"), variables.get("AWS_SESSION_TOKEN"))
    return variables
