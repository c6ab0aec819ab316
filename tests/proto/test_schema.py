import re
from pathlib import Path

from google.protobuf import descriptor_pb2
from grpc_tools import protoc

from licchavi_proto import licchavi_pb2

ROOT = Path(__file__).parents[2] / "proto"


def test_the_generated_code_matches_the_schema(tmp_path):
    compiled = tmp_path / "descriptors"
    schema = ROOT / "licchavi_proto" / "licchavi.proto"
    assert (
        protoc.main(["protoc", f"-I{ROOT}", f"--descriptor_set_out={compiled}", str(schema)]) == 0
    )
    (expected,) = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    stubs = (ROOT / "licchavi_proto" / "licchavi_pb2.pyi").read_text()
    for message in expected.message_type:
        for field in message.field:
            field.ClearField("json_name")
            assert f"    {field.name}: " in stubs
    generated = descriptor_pb2.FileDescriptorProto.FromString(licchavi_pb2.DESCRIPTOR.serialized_pb)
    assert generated == expected


def test_the_generated_code_is_no_newer_than_the_oldest_supported_runtime():
    source = Path(licchavi_pb2.__file__).read_text()
    version = re.search(r"Protobuf Python Version: (\d+)\.(\d+)\.(\d+)", source).groups()
    assert (5, 0, 0) <= tuple(map(int, version)) <= (5, 28, 0)
