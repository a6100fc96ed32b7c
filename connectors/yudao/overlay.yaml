overlay: 1.0.0
info: {title: What yudao's spec gets wrong, version: "1"}
actions:
  # The spec says ISO text. The server reads milliseconds, and stores any other text as 1970.
  - target: $.components.schemas..[?@.format == 'date-time']
    update: {x-tenon-sent-as: epoch-millis}
