"""An OData 4 service on odatapy, with its data in memory. Usage: odata_server.py PORT"""

import sys
from wsgiref.simple_server import make_server

from odatapy.data import Entity
from odatapy.edm.xml_io import XmlEdmProvider
from odatapy.server import OData
from odatapy.server.adapters import ODataWSGIApp
from odatapy.server.inmemory import InMemoryDataStore, InMemoryProcessor

METADATA = """<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx"><edmx:DataServices>
<Schema Namespace="Stock" xmlns="http://docs.oasis-open.org/odata/ns/edm">
  <EntityType Name="Bin">
    <Key><PropertyRef Name="Site"/><PropertyRef Name="Row"/></Key>
    <Property Name="Site" Type="Edm.String" Nullable="false"/>
    <Property Name="Row" Type="Edm.Int32" Nullable="false"/>
    <Property Name="Weight" Type="Edm.Decimal" Precision="20" Scale="2"/>
  </EntityType>
  <Function Name="AllBins">
    <Parameter Name="Note" Type="Edm.String"/>
    <ReturnType Type="Collection(Stock.Bin)"/>
  </Function>
  <EntityContainer Name="Main">
    <EntitySet Name="Bins" EntityType="Stock.Bin"/>
    <FunctionImport Name="AllBins" Function="Stock.AllBins" EntitySet="Bins"/>
  </EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>"""


def main() -> None:
    odata, store = OData.new_instance(), InMemoryDataStore()
    handler = odata.create_handler(odata.create_service_metadata(XmlEdmProvider(METADATA)))
    processor = InMemoryProcessor(store, page_size=2)

    def all_bins(_target: object, _call: object) -> list[Entity]:
        return store.entities("Bins")

    processor.register_function("AllBins", all_bins)
    handler.register(processor)
    make_server("127.0.0.1", int(sys.argv[1]), ODataWSGIApp(handler)).serve_forever()


if __name__ == "__main__":
    main()
