# Each operation's `x-arguments` are the call to make. The schemas admit those values and no others.
openapi: 3.0.3
info: {title: Bodies, version: "1"}
paths:
  /json/object:
    post:
      operationId: json_object
      x-arguments: &order {note: '"blue" & 订单', count: 731, due: null, lines: [{sku: A-1}]}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [note, count, due, lines]
              additionalProperties: false
              properties:
                id: {type: integer, readOnly: true}
                note: &note {type: string, enum: ['"blue" & 订单']}
                count: &count {type: integer, enum: [731]}
                due: {type: string, nullable: true, maxLength: 0}
                lines:
                  type: array
                  minItems: 1
                  items: &line {type: object, required: [sku], properties: {sku: {type: string, enum: [A-1]}}}
      responses: &accepted {"204": {description: Accepted}}
  /json/array:
    put:
      operationId: json_array
      x-arguments: {body: [{sku: A-1}]}
      requestBody:
        required: true
        content: {application/json: {schema: {type: array, minItems: 1, items: *line}}}
      responses: *accepted
  /json/scalar:
    put:
      operationId: json_scalar
      x-arguments: {body: 731}
      requestBody: {required: true, content: {application/json: {schema: *count}}}
      responses: *accepted
  /json/patch:
    patch:
      operationId: json_patch
      x-arguments: {sku: A-1}
      requestBody: {required: true, content: {application/merge-patch+json: {schema: *line}}}
      responses: *accepted
  /json/optional:
    post:
      operationId: optional
      x-arguments: {sku: A-1}
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [sku], properties: {sku: {enum: [A-1]}, count: *count}}
      responses: *accepted
  /form:
    post:
      operationId: form
      x-arguments: {note: '"blue" & 订单', count: 731, piped: [red, blue]}
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [note, count, piped]
              properties:
                note: *note
                count: *count
                piped: {type: array, minItems: 2, items: {type: string, enum: [red, blue]}}
            encoding:
              piped: {style: pipeDelimited, explode: false}
      responses: *accepted
  /form/nested:
    post:
      operationId: form_nested
      x-arguments: {line: {sku: A-1}}
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, required: [line], properties: {line: *line}}
            encoding: {line: {style: deepObject, explode: true}}
      responses: *accepted
  /multipart:
    post:
      operationId: multipart
      x-arguments: {note: '"blue" & 订单', count: 731, file: aGVsbG8=}
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [note, count, file]
              properties: {note: *note, count: *count, file: &hello {type: string, format: binary, pattern: ^hello$}}
      responses: *accepted
  /text:
    post:
      operationId: text
      x-arguments: {body: '"blue" & 订单'}
      requestBody: {required: true, content: {text/plain: {schema: *note}}}
      responses: *accepted
  /bytes:
    put:
      operationId: bytes
      x-arguments: {body: aGVsbG8=}
      requestBody: {required: true, content: {application/octet-stream: {schema: *hello}}}
      responses: *accepted
  /bytes/listed-types:
    put:
      operationId: listed_media_types
      x-arguments: {body: aGVsbG8=}
      parameters:
        - {name: Accept, in: header, schema: {enum: [text/plain, application/json]}}
        - {name: Content-Type, in: header, schema: {enum: [application/x-tar]}}
      requestBody: {required: true, content: {"*/*": {schema: *hello}}}
      responses: *accepted
  /xml:
    post:
      operationId: xml
      x-arguments: {sku: A-1}
      requestBody:
        required: true
        content:
          application/xml:
            schema: {xml: {name: line}, properties: {sku: {type: string}}}
      responses: *accepted
