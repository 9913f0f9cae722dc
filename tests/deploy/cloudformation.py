"""Works out what CloudFormation would create from a transformed template, with made-up names and ARNs."""

import json
import re

ACCOUNT, REGION = "123456789012", "us-east-1"
_OMITTED = object()
_ARNS = {
    "AWS::DynamoDB::Table": f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{{}}",
    "AWS::S3::Bucket": "arn:aws:s3:::{}",
    "AWS::SQS::Queue": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{{}}",
}


class Stack:
    """`names` gives the value of `Ref` for some logical ids; the others stand for themselves."""

    def __init__(self, template, stack_name="Team-RAG", names=None, **parameters):
        self._template = template
        self._names = names or {}
        assert set(parameters) <= set(template["Parameters"])
        self._values = {name: str(spec["Default"]) for name, spec in template["Parameters"].items()} | parameters
        self._values |= {
            "AWS::StackName": stack_name,
            "AWS::StackId": f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{stack_name}/"
            "1c2fa620-982a-11e3-aff7-50e2416294e0",
            "AWS::Partition": "aws",
            "AWS::Region": REGION,
            "AWS::AccountId": ACCOUNT,
            "AWS::NoValue": _OMITTED,
        }
        self._created = self._present(template["Resources"])
        self.resources = self._resolve(self._created)
        self.outputs = {name: self._resolve(out["Value"]) for name, out in self._present(template["Outputs"]).items()}

    def __getitem__(self, logical_id):
        return self.resources[logical_id].get("Properties", {})

    def of_type(self, type_):
        return {name: self[name] for name, resource in self.resources.items() if resource["Type"] == type_}

    def statements(self, role):
        return [each for policy in self[role]["Policies"] for each in policy["PolicyDocument"]["Statement"]]

    def data_rules(self, role):
        """What the collection's data access policy lets this role do."""
        grants = json.loads(self["CollectionDataPolicy"]["Policy"])
        return [
            rule for grant in grants if self.attribute(role, "Arn") in grant["Principal"] for rule in grant["Rules"]
        ]

    def attribute(self, logical_id, name):
        resource = self._resource(logical_id)
        if name == "Value":
            return self._resolve(resource["Properties"]["Value"])
        if name == "Arn" and resource["Type"] in _ARNS:
            return _ARNS[resource["Type"]].format(self._ref(logical_id).rpartition("/")[2])
        return f"{logical_id}.{name}"

    def _present(self, section):
        return {
            name: each for name, each in section.items() if "Condition" not in each or self._holds(each["Condition"])
        }

    def _holds(self, condition):
        return self._resolve(self._template["Conditions"][condition])

    def _resource(self, logical_id):
        assert logical_id in self._created, f"{logical_id} is referred to but not created"
        return self._created[logical_id]

    def _ref(self, name):
        if name in self._values:
            return self._values[name]
        self._resource(name)
        return self._names.get(name, name)

    def _substitute(self, found):
        return self.attribute(*found[1].split(".")) if "." in found[1] else self._ref(found[1])

    def _resolve(self, node):
        if isinstance(node, list):
            return [value for value in map(self._resolve, node) if value is not _OMITTED]
        if not isinstance(node, dict):
            return node
        if len(node) == 1:
            ((name, argument),) = node.items()
            if name == "Fn::If":
                return self._resolve(argument[1 if self._holds(argument[0]) else 2])
            if name == "Ref" or name.startswith("Fn::") or (name == "Condition" and isinstance(argument, str)):
                return self._call(name, self._resolve(argument))
        return {name: value for name, each in node.items() if (value := self._resolve(each)) is not _OMITTED}

    def _call(self, name, argument):
        functions = {
            "Ref": lambda: self._ref(argument),
            "Condition": lambda: self._holds(argument),
            "Fn::GetAtt": lambda: self.attribute(*argument),
            "Fn::Sub": lambda: re.sub(r"\$\{(.+?)\}", self._substitute, argument),
            "Fn::FindInMap": lambda: self._template["Mappings"][argument[0]][argument[1]][argument[2]],
            "Fn::Join": lambda: argument[0].join(argument[1]),
            "Fn::Split": lambda: argument[1].split(argument[0]),
            "Fn::Select": lambda: argument[1][argument[0]],
            "Fn::Equals": lambda: str(argument[0]) == str(argument[1]),
            "Fn::Not": lambda: not argument[0],
            "Fn::And": lambda: all(argument),
        }
        return functions[name]()
