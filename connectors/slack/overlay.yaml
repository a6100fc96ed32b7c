overlay: 1.0.0
info: {title: What Slack's spec gets wrong, version: "1"}
actions:
  # A message's id is text such as 1717056000.000100. As a number, it loses its last zeros.
  - target: $.paths.*.*.parameters[?@.name == 'ts' || @.name == 'thread_ts']
    update: {type: string}
