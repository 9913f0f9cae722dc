"""The stack that a command works on: the running `dev`, or one deployed on AWS."""

import json
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from rag_core.environment import Environment
from rag_core.errors import ConfigurationError, InvalidInputError

if TYPE_CHECKING:
    import boto3

    from rag_core.services import Services

DEFAULT_DATA_DIR = Path(".agentic-rag")

DataDirOption = Annotated[
    Path | None, typer.Option("--data-dir", metavar="DIR", help=f"The running dev's data folder ({DEFAULT_DATA_DIR}).")
]
StackOption = Annotated[
    str | None, typer.Option("--stack", metavar="NAME", help="A deployed stack, in your AWS profile's region.")
]


@dataclass(frozen=True)
class Target:
    services: "Services"
    api_url: str


def open_target(data_dir: Path | None, stack: str | None) -> Target:
    if data_dir and stack:
        raise InvalidInputError("Pass --data-dir or --stack, not both.")
    return _deployed(stack) if stack else _local((data_dir or DEFAULT_DATA_DIR).expanduser())


def _local(data_dir: Path) -> Target:
    # Imported late, here and below, so that --help is quick.
    from rag_core.services import Services

    try:
        endpoints = json.loads((data_dir / "endpoints.json").read_bytes())
        address = urlsplit(endpoints["aws"])
        socket.create_connection((address.hostname, address.port), timeout=2).close()
    except (OSError, ValueError, KeyError):
        raise ConfigurationError(
            f"No `agentic-rag dev` is running on {data_dir.absolute()}. Start one, or pass --data-dir or --stack."
        ) from None
    return Target(Services(Environment.load(endpoints["environment"])), endpoints["api"].rstrip("/"))


def _deployed(stack: str) -> Target:
    import boto3

    from rag_core.services import Services

    session: Any = boto3.Session()
    if not session.region_name:
        raise ConfigurationError("No AWS region is set. Set AWS_DEFAULT_REGION, or a region in your profile.")
    (described,) = session.client("cloudformation").describe_stacks(StackName=stack)["Stacks"]
    outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
    if not {"ChatUrl", "ChatFunctionName", "OperatorRoleArn"} <= outputs.keys():
        raise ConfigurationError(f"{stack} is not a finished Agentic RAG stack ({described['StackStatus']}).")
    function = session.client("lambda").get_function_configuration(FunctionName=outputs["ChatFunctionName"])
    environment = Environment.load(function["Environment"]["Variables"] | {"AWS_REGION": session.region_name})
    services = Services(environment, session, _assuming(session, outputs["OperatorRoleArn"]))
    return Target(services, outputs["ChatUrl"].rstrip("/"))


def _assuming(session: Any, role_arn: str) -> "boto3.Session":
    """The role is assumed on first use, so commands that never call OpenSearch need no right to it."""
    import boto3
    import botocore.session
    from botocore.credentials import DeferredRefreshableCredentials

    def assume() -> dict[str, str]:
        granted = session.client("sts").assume_role(RoleArn=role_arn, RoleSessionName="agentic-rag")["Credentials"]
        return {
            "access_key": granted["AccessKeyId"],
            "secret_key": granted["SecretAccessKey"],
            "token": granted["SessionToken"],
            "expiry_time": granted["Expiration"].isoformat(),
        }

    core: Any = botocore.session.Session()
    # botocore has no public way to hand a session refreshable credentials.
    core._credentials = DeferredRefreshableCredentials(assume, "assume-role")
    return boto3.Session(botocore_session=core, region_name=session.region_name)
