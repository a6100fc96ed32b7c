overlay: 1.0.0
info: {title: What Notion's API takes and its spec refuses, version: "1"}
actions:
  # The spec knows two kinds of block, text with no styling, and no data source as a parent.
  - target: $.components.schemas['blockObjectRequest', 'richTextRequest']
    remove: true
  - target: $.components.schemas
    update:
      blockObjectRequest:
        type: object
        description: >-
          A block, with its content under its type's name:
          {"type": "paragraph", "paragraph": {"rich_text": [{"text": {"content": "Hi"}}]}}.
        properties:
          type:
            type: string
            description: >-
              Such as paragraph, heading_1 to heading_3, bulleted_list_item, numbered_list_item,
              to_do, toggle, quote, callout, code, divider, table or image.
        additionalProperties: true
      richTextRequest:
        type: object
        description: A run of text. It may hold a `mention` or an `equation` in place of `text`.
        properties:
          text:
            type: object
            required: [content]
            properties:
              content: {type: string}
              link: {type: [object, "null"], properties: {url: {type: string}}}
          annotations: {type: object, description: "bold, italic, strikethrough, underline, code and color."}
      iconRequest:
        type: [object, "null"]
        description: '{"emoji": "🚀"}, or {"external": {"url": …}}.'
      coverRequest:
        type: [object, "null"]
        description: '{"external": {"url": …}}, or {"file_upload": {"id": …}}.'
      parentRequest:
        oneOf:
          - {type: object, required: [data_source_id], properties: {data_source_id: {type: string}}}
          - {type: object, required: [workspace], properties: {workspace: {const: true}}}

  # It types a new page's blocks, icon and cover as text.
  - target: $.paths['/v1/pages'].post.requestBody.content.*.schema.properties['children', 'icon', 'cover']
    remove: true
  - target: $.paths['/v1/pages'].post.requestBody.content.*.schema.properties
    update:
      children: {type: array, items: {$ref: "#/components/schemas/blockObjectRequest"}}
      icon: {$ref: "#/components/schemas/iconRequest"}
      cover: {$ref: "#/components/schemas/coverRequest"}
  - target: $.paths['/v1/pages/{page_id}'].patch.requestBody.content.*.schema.properties['icon', 'cover']
    remove: true
  - target: $.paths['/v1/pages/{page_id}'].patch.requestBody.content.*.schema.properties
    update:
      icon: {$ref: "#/components/schemas/iconRequest"}
      cover: {$ref: "#/components/schemas/coverRequest"}

  # A block's new content goes under its type's name, and the spec takes `type` for that name.
  - target: $.paths['/v1/blocks/{block_id}'].patch.requestBody.content.*.schema
    update:
      additionalProperties: true
      properties:
        type:
          type: [string, object]
          description: >-
            Optional. Pass the new content as an argument named after the block's type:
            "paragraph": {"rich_text": [{"text": {"content": "Hi"}}]}.
