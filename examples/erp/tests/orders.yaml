version: 1
cases:
  - name: a status number becomes a word
    tool: get_order
    arguments: {order_id: OD1}
    exchanges:
      - request: {method: GET, path: /orders/OD1, headers: {tenant-id: 1}}
        reply:
          body: {code: 0, data: {customerName: Sample Works, status: 2, totalPrice: 900, items: []}}
    result: {customer: Sample Works, status: shipped, total_cents: 900, lines: []}

  - name: a shipped order cannot be cancelled
    tool: cancel_order
    arguments: {order_id: OD1, reason: late}
    exchanges:
      - request: {method: POST, path: /orders/OD1/cancel, body: {reason: late, source: agent}}
        reply:
          body: {code: 409, msg: the order has been shipped}
    error: CONFLICT
