<?xml version="1.0" encoding="utf-8"?>
<edmx:Edmx Version="1.0" xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx"
    xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata" xmlns:sap="http://www.sap.com/Protocols/SAPData">
  <edmx:DataServices m:DataServiceVersion="2.0">
    <Schema Namespace="SALES" xmlns="http://schemas.microsoft.com/ado/2008/09/edm">
      <EntityType Name="Order" sap:label="Sales Order">
        <Key><PropertyRef Name="No"/></Key>
        <Property Name="No" Type="Edm.String" Nullable="false" MaxLength="10" sap:label="Document" sap:quickinfo="Number of the order"/>
        <Property Name="Total" Type="Edm.Decimal"/>
        <Property Name="Kind" Type="Edm.String" Nullable="false" sap:updatable="false"/>
        <Property Name="Changed" Type="Edm.DateTime" ConcurrencyMode="Fixed" sap:creatable="false" sap:updatable="false"/>
        <NavigationProperty Name="to_Line" Relationship="SALES.OrderLines" FromRole="Order" ToRole="Line"/>
      </EntityType>
      <EntityType Name="Line">
        <Key><PropertyRef Name="Id"/><PropertyRef Name="Day"/><PropertyRef Name="Row"/><PropertyRef Name="Plant"/></Key>
        <Property Name="Id" Type="Edm.Guid" Nullable="false"/>
        <Property Name="Day" Type="Edm.DateTime" Nullable="false"/>
        <Property Name="Row" Type="Edm.Int64" Nullable="false"/>
        <Property Name="Plant" Type="Edm.String" Nullable="false"/>
        <Property Name="Text" Type="Edm.String"/>
      </EntityType>
      <Association Name="OrderLines">
        <End Type="SALES.Order" Multiplicity="1" Role="Order"/>
        <End Type="SALES.Line" Multiplicity="*" Role="Line"/>
      </Association>
      <EntityContainer Name="Entities">
        <EntitySet Name="Orders" EntityType="SALES.Order" sap:deletable="false"/>
        <EntitySet Name="Lines" EntityType="SALES.Line" sap:creatable="false" sap:updatable="false" sap:deletable="false" sap:requires-filter="true"/>
        <FunctionImport Name="Release" ReturnType="SALES.Order" EntitySet="Orders" m:HttpMethod="POST">
          <Parameter Name="No" Type="Edm.String" Mode="In"/>
          <Parameter Name="Limit" Type="Edm.Decimal" Mode="In" Nullable="true"/>
        </FunctionImport>
      </EntityContainer>
      <atom:link rel="self" href="https://host:port/sap/opu/odata/sap/SALES/$metadata" xmlns:atom="http://www.w3.org/2005/Atom"/>
    </Schema>
  </edmx:DataServices>
</edmx:Edmx>
