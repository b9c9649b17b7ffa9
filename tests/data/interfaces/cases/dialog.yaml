id: dialog
tier: T4
author: model
tags: [keyboard]
prompt: >
  A button "Delete" opens a modal dialog with a heading "Delete NAME?". Its button "Yes" calls erase and closes it.
  Escape closes it too, and the focus goes back to "Delete".
context: { name: notes.txt }
handlers: [erase]
assertions:
  - &closed { type: selector_visible, selector: { role: dialog }, value: false }
  - type: after_click
    selector: &delete { role: button, name: Delete }
    then: { type: selector_text, selector: { role: heading }, value: "Delete notes.txt?" }
  - type: after_press
    key: Escape
    then:
      - *closed
      - { type: selector_focused, selector: *delete }
  - type: after_click
    selector: *delete
    then:
      type: after_click
      selector: { role: button, name: Yes }
      then: [*closed, { type: handler_called, name: erase, count: 1 }]
hidden:
  - context: { name: 2024-01-02 }
    assertions:
      - type: after_click
        selector: *delete
        then: { type: selector_text, selector: { role: heading }, value: "Delete 2024-01-02?" }
