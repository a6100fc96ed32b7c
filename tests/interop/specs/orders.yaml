openapi: 3.0.3
info: {title: Orders, version: "1"}
paths:
  /orders:
    get:
      operationId: listOrders
      parameters: &query
        - {name: q, in: query, schema: {type: string}}
        - {name: Zone, in: query, schema: {type: string}}
      responses: &ok
        "200": {description: Done}
    post:
      operationId: createOrder
      parameters: *query
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                memo: {type: string}
                count: {type: integer}
                lines: {type: array, items: {type: object}}
      responses: *ok
  /notes:
    post:
      operationId: createNote
      parameters: *query
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              properties:
                note: {type: string}
                memo: {type: string}
      responses: *ok
  /scans:
    put:
      operationId: storeScan
      requestBody:
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses: *ok
