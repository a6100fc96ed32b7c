overlay: 1.0.0
info: {title: What SAP's spec leaves out, version: "1"}
actions:
  # SAP answers 428 to a change that does not say which version it is a change of.
  - target: $.paths.*['patch', 'delete']
    update:
      parameters:
        - name: If-Match
          in: header
          description: The entity's `__metadata.etag` as last read. SAP refuses most changes without it.
          schema: {type: string}
