<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx">
  <edmx:DataServices>
    <Schema Namespace="Acme.Sales" Alias="s" xmlns="http://docs.oasis-open.org/odata/ns/edm">
      <EnumType Name="State"><Member Name="Open"/><Member Name="Shipped"/></EnumType>
      <EntityType Name="Record" Abstract="true">
        <Key><PropertyRef Name="Id"/></Key>
        <Property Name="Id" Type="Edm.Guid" Nullable="false"><Annotation Term="Core.Computed"/></Property>
      </EntityType>
      <EntityType Name="Order" BaseType="s.Record">
        <Property Name="Title" Type="Edm.String" Nullable="false"/>
        <Property Name="State" Type="s.State"/>
        <NavigationProperty Name="Parent" Type="s.Order"/>
        <NavigationProperty Name="Lines" Type="Collection(s.Line)" ContainsTarget="true"/>
      </EntityType>
      <EntityType Name="Line" BaseType="s.Record"><Property Name="Count" Type="Edm.Int32"/></EntityType>
      <EntityType Name="Stray" BaseType="s.Stray"/>
      <Action Name="Ship" IsBound="true">
        <Parameter Name="it" Type="s.Order"/>
        <Parameter Name="Carrier" Type="Edm.String" Nullable="false"/>
      </Action>
      <Action Name="Note" IsBound="true"><Parameter Name="it" Type="s.Line"/></Action>
      <Action Name="Note" IsBound="true"><Parameter Name="it" Type="s.Record"/></Action>
      <Action Name="Adopt" IsBound="true"><Parameter Name="it" Type="s.Stray"/></Action>
      <Function Name="Find">
        <Parameter Name="State" Type="s.State" Nullable="false"/>
        <Parameter Name="Text" Type="Edm.String"/>
        <Parameter Name="Ids" Type="Collection(Edm.Int32)"/>
        <ReturnType Type="Collection(s.Order)"/>
      </Function>
      <EntityContainer Name="Main">
        <EntitySet Name="Orders" EntityType="s.Order"><Annotation Term="Core.OptimisticConcurrency"/></EntitySet>
        <FunctionImport Name="Find" Function="s.Find"/>
      </EntityContainer>
      <Annotations Target="s.Main/Orders">
        <Annotation Term="Capabilities.DeleteRestrictions"><Record><PropertyValue Property="Deletable" Bool="false"/></Record></Annotation>
        <Annotation Term="Capabilities.TopSupported" Bool="false"/>
      </Annotations>
      <Annotations Target="Acme.Sales.Order/Title"><Annotation Term="Common.Label" String="Heading"/></Annotations>
    </Schema>
  </edmx:DataServices>
</edmx:Edmx>
