version: 1
name: sap-sales-orders
description: Template for an SAP OData V2 service, on S/4HANA sales orders
# There is no `spec`: SAP gives it only to those who log in. Download the JSON of
# API_SALES_ORDER_SRV from the SAP Business Accelerator Hub, and then run:
#   tenon connector add sap --from sap-sales-orders --spec FILE --set url=URL
overlays:
  # SAP answers 428 to a change that does not say which version it is a change of.
  - target: $.paths.*['patch', 'delete']
    update:
      parameters:
        - name: If-Match
          in: header
          description: The entity's `__metadata.etag` as last read. SAP refuses most changes without it.
          schema: {type: string}
vars:
  url: {description: "The system's address, such as https://s4.example.com."}
base_url: "{{vars.url}}/sap/opu/odata/sap/API_SALES_ORDER_SRV"

auth:
  # A write needs a CSRF token, with the cookies that came with it.
  user:
    type: basic
    request: {path: /, headers: {x-csrf-token: Fetch}}
    capture: {csrf: "header('x-csrf-token')"}
    cookies: true
    send: {header.x-csrf-token: "{{session.csrf}}"}
  token: {type: token}

response:
  data: d

include: all
# A batch could carry any request past the policy.
exclude:
  paths: [/$batch]
# The spec's server has no host, and it names an OAuth scheme that it does not define.
# Not every export of it has `$batch`.
allow: [invalid-server, undefined-security-scheme, unused-filter]
check: {tool: find_orders, arguments: {customer: "0"}}

tools:
  find_orders:
    operation: GET /A_SalesOrder
    description: List a customer's sales orders, newest first.
    only_mapped: true
    inputs:
      customer: {type: string, description: The sold-to party's number.}
    with:
      query.$filter: "join('', ['SoldToParty eq ', quote(args.customer)])"
      query.$orderby: "['CreationDate desc']"
      query.$inlinecount: "'allpages'"
      query.$select: "['SalesOrder', 'CreationDate', 'TotalNetAmount', 'TransactionCurrency', 'OverallDeliveryStatus']"
    paginate: {style: link, items: results, total: __count, next: __next, max_pages: 2}
    output_mapping:
      order_id: SalesOrder
      created: iso_date(CreationDate)
      net_amount: TotalNetAmount
      currency: TransactionCurrency
      delivery: &delivery "lookup(OverallDeliveryStatus, {A: 'not delivered', B: 'partly delivered', C: 'delivered'})"
    # The spec leaves out __next.
    allow: [unknown-output-field]

  get_order:
    operation: GET /A_SalesOrder('{SalesOrder}')
    description: Read a sales order with its items.
    only_mapped: true
    input_mapping: {order_id: path.SalesOrder}
    with: {query.$expand: "['to_Item']"}
    output_mapping:
      customer: SoldToParty
      customer_reference: PurchaseOrderByCustomer
      net_amount: TotalNetAmount
      currency: TransactionCurrency
      delivery: *delivery
      items: "to_Item.results[].{item: SalesOrderItem, material: Material, quantity: RequestedQuantity, unit: RequestedQuantityUnit}"
      etag: header('etag')

  update_order:
    operation: PATCH /A_SalesOrder('{SalesOrder}')
    description: Change a sales order's header. Read it with get_order first.
    only_mapped: true
    input_mapping:
      order_id: path.SalesOrder
      etag: {to: header.If-Match, required: true, description: The etag that get_order gave.}
      customer_reference: body.d.PurchaseOrderByCustomer
      delivery_block: body.d.DeliveryBlockReason
    guidance: A CONFLICT means that the order has changed since it was read.
