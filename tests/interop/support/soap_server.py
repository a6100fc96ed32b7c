"""A Spyne server, on the port that its argument names: SOAP 1.1 at /11, and SOAP 1.2 at /12.

Version 1.1 validates each request against its schema. On 1.2, Spyne cannot write a schema fault.
"""

import logging
import sys
from typing import Any
from wsgiref.simple_server import make_server

from spyne import (
    Application,
    Array,
    Boolean,
    ByteArray,
    ComplexModel,
    Decimal,
    Fault,
    Integer64,
    Service,
    Unicode,
    XmlAttribute,
    rpc,
)
from spyne.protocol.soap import Soap11, Soap12
from spyne.server.wsgi import WsgiApplication
from spyne.util.wsgi_wrapper import WsgiMounter


class Ticket(ComplexModel):
    __namespace__ = "urn:stock"
    key = Unicode


class Part(ComplexModel):
    __namespace__ = "urn:stock:parts"
    number = Unicode(min_occurs=1, max_len=20)
    weight = Decimal
    unit = XmlAttribute(Unicode)


class Kit(Part):
    __namespace__ = "urn:stock:parts"
    assembled = Boolean


class Delivery(ComplexModel):
    __namespace__ = "urn:stock:parts"
    serial = Integer64
    parts = Array(Part)
    label = ByteArray


def application(protocol: type[Soap11], validator: str) -> Application:
    class Stock(Service):
        __in_header__ = Ticket

        @rpc(Delivery, _returns=Delivery)
        def BookDelivery(context: Any, delivery: Delivery) -> Delivery:
            if getattr(context.in_header, "key", None) != "open & sesame":
                raise Fault("Client.Ticket", "the ticket has expired")
            return delivery

    protocols = {"in_protocol": protocol(validator=validator), "out_protocol": protocol(polymorphic=True)}
    return Application([Stock], "urn:stock", name=protocol.__name__, **protocols)


logging.disable()
versions = {"11": application(Soap11, "lxml"), "12": application(Soap12, "soft")}
mounted = WsgiMounter({path: WsgiApplication(each) for path, each in versions.items()})
make_server("127.0.0.1", int(sys.argv[1]), mounted).serve_forever()
