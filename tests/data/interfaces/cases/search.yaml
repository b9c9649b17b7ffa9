id: search
tier: T4
author: model
tags: [keyboard]
prompt: A field labelled "Search" shows query. Enter calls find with the query. Escape empties it.
state: { query: "" }
handlers: [find]
assertions:
  - type: after_type
    selector: &field { label: Search }
    value: tea
    then: { type: handler_called, name: find, count: 0 }
  - type: after_press
    key: Enter
    then: { type: handler_called, name: find, count: 1, args: [tea] }
  - type: after_press
    key: Escape
    then:
      - { type: selector_value, selector: *field, value: "" }
      - { type: signal_equals, signal: query, value: "" }
