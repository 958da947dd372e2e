"""iperf3's own CPU time, which the thesis plots. It says nothing about the VPN's."""

import contextlib

from pydantic import AliasPath, BaseModel, Field, ValidationError

from meshbench.model.records import Attempt
from meshbench.workloads.support.output import Amount, commands_of


class ToolCpu(BaseModel):
    client_cpu: Amount | None = Field(None, alias="host_total")
    server_cpu: Amount | None = Field(None, alias="remote_total")


class _Output(BaseModel):
    cpu: ToolCpu = Field(validation_alias=AliasPath("end", "cpu_utilization_percent"))


def tool_cpu(attempt: Attempt) -> dict[str, float]:
    for client in commands_of(attempt, "client") if attempt.trial.workload == "tcp" else []:
        with contextlib.suppress(ValidationError):  # its figure then says that it has no data
            output = _Output.model_validate_json(client.stdout[client.stdout.find("{") :])
            return output.cpu.model_dump(exclude_none=True)
    return {}
