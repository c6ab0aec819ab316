"""The messages between server and clients: their schema and the one validating codec.

Every package that uses Flower imports this one, which turns Flower's reporting off.
"""

from licchavi_proto.offline import switch_off_reporting

switch_off_reporting()
