"""Runs under SAM CLI's own Python, to use its transform and its gateway without AWS or Docker.

sam_internals.py transform TEMPLATE               prints the CloudFormation template as JSON
sam_internals.py functions TEMPLATE ENV_VARS      prints what `sam local` would start each function with
sam_internals.py gateway TEMPLATE PORT EMULATORS  serves the template's API; EMULATORS maps functions to URLs
"""

import json
import sys
import urllib.request
from pathlib import Path

from samcli.commands.local.lib.local_lambda import LocalLambdaRunner
from samcli.lib.providers.api_provider import ApiProvider
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider
from samcli.local.apigw.local_apigw_service import LocalApigwService
from samcli.yamlhelper import yaml_parse
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator


def transform(template):
    source = yaml_parse(Path(template).read_text(encoding="utf-8"))
    for resource in source["Resources"].values():
        for name in {"CodeUri", "ContentUri"} & set(resource.get("Properties", {})):
            resource["Properties"][name] = "s3://uploaded/by-sam-deploy"
    print(json.dumps(Translator({}, Parser()).translate(source, {})))


def functions(template, env_vars):
    stacks, _ = SamLocalStackProvider.get_stacks(template)
    provider = SamFunctionProvider(stacks)
    overrides = json.loads(Path(env_vars).read_text())
    runner = LocalLambdaRunner(None, provider, str(Path(template).parent), "", env_vars_values=overrides)
    described = {
        function.name: {
            "handler": function.handler,
            "code": Path(function.codeuri).name,
            "layers": [Path(layer.codeuri).name for layer in function.layers],
            "environment": runner.get_invoke_config(function).env_vars.resolve(),
        }
        for function in map(provider.get, ("LocalChatFunction", "IngestFunction"))
    }
    print(json.dumps(described))


class EmulatorRunner:
    """Takes the place of the container, in which SAM runs this same emulator and posts to it likewise."""

    def __init__(self, emulators):
        self._emulators = emulators

    def is_debugging(self):
        return False

    def invoke(self, function_identifier, event, stdout=None, **_):
        with urllib.request.urlopen(self._emulators[function_identifier], event.encode(), timeout=120) as reply:
            stdout.write_str(reply.read().decode())


def gateway(template, port, emulators):
    stacks, _ = SamLocalStackProvider.get_stacks(template)
    runner = EmulatorRunner(json.loads(emulators))
    service = LocalApigwService(ApiProvider(stacks).api, runner, port=int(port), host="127.0.0.1")
    service.create()
    service.run()


if __name__ == "__main__":
    {"transform": transform, "functions": functions, "gateway": gateway}[sys.argv[1]](*sys.argv[2:])
