version: 1
name: erp
description: Orders, their shipments, and products
spec: erp.swagger.json

vars:
  tenant: {description: The tenant's id., default: "1"}
fixed:
  header.tenant-id: "{{vars.tenant}}"

auth:
  user:
    type: custom
    ask: [username, password]
    request:
      path: /auth/login
      json: {username: "{{secret.username}}", password: "{{secret.password}}"}
    capture: {token: data.accessToken}
    send: {header.Authorization: "Bearer {{session.token}}"}
  pat: {type: token}

response:
  ok: code == `0`
  errors:
    AUTH_REQUIRED: code == `401`
    RESOURCE_NOT_FOUND: code == `404`
    CONFLICT: code == `409`
  message: msg
  data: data

check: {tool: find_orders}

tools:
  get_order:
    operation: GET /orders/{orderNo}
    description: Look up one order by its number.
    input_mapping: {order_id: path.orderNo}
    output_mapping:
      customer: customerName
      status: "lookup(status, {\"1\": 'open', \"2\": 'shipped', \"3\": 'delivered', \"4\": 'cancelled'})"
      total_cents: totalPrice
      lines: "items[].{sku: skuCode, quantity: qty}"

  find_orders:
    operation: GET /orders
    description: List orders, for one customer or for all.
    only_mapped: true
    input_mapping: {customer: query.customerName}
    paginate: {style: page, param: query.pageNo, items: list, total: total}
    output_mapping: {order_id: orderNo, customer: customerName, placed: iso_date(createTime), total_cents: totalPrice}

  track_order:
    description: Say where an order's shipment is now.
    inputs:
      order_id: {type: string, description: The order number.}
    steps:
      - {id: order, operation: "GET /orders/{orderNo}", with: {path.orderNo: args.order_id}}
      - {id: shipment, operation: "GET /shipments/{id}", with: {path.id: steps.order.shipmentId}}
    output_template: >-
      Order {{args.order_id}} is {{steps.shipment.state}} with {{steps.shipment.carrier}},
      last seen in {{steps.shipment.lastHub}} and due on {{steps.shipment.eta}}.

  cancel_order:
    operation: POST /orders/{orderNo}/cancel
    description: Cancel an order that has not been shipped.
    input_mapping: {order_id: path.orderNo}
    fixed: {body.source: agent}

  list_products:
    operation: GET /products
    description: List the products with their prices.

  update_product:
    operation: PATCH /products/{sku}
    description: Change a product's name or price.
