id: countdown
kind: app
tier: T4
author: model
prompt: >-
  Build a countdown from seconds. An element with the role timer shows what is left, like "1:05". One button reads
  "Start" while it stands still and "Pause" while it runs. It loses a second for each second that it runs. At "0:00" it
  stops, and calls ring once. The button "Reset" stops it and puts the full time back.
context: { seconds: 62 }
handlers: [ring]
steps:
  - { type: selector_text, selector: { role: timer }, value: "1:02" }
  - { type: after_click, selector: { role: button, text: Start } }
  - { type: after_wait, ms: 3200 }
  - { type: after_click, selector: { role: button, text: Pause } }
  - { type: after_wait, ms: 5000 }
  - { type: selector_text, selector: { role: timer }, value: "0:59" }
  - { type: after_click, selector: { role: button, text: Start } }
  - { type: selector_text, selector: { role: timer }, value: "0:59" }
  - { type: after_click, selector: { role: button, text: Reset } }
  - { type: after_wait, ms: 2000 }
  - { type: selector_text, selector: { role: timer }, value: "1:02" }
  - { type: handler_called, name: ring, count: 0 }
hidden:
  - context: { seconds: 2 }
    steps:
      - { type: after_click, selector: { role: button, text: Start } }
      - { type: after_wait, ms: 6000 }
      - { type: selector_text, selector: { role: timer }, value: "0:00" }
      - { type: handler_called, name: ring, count: 1 }
      - { type: selector_visible, selector: { role: button, text: Start } }
      - { type: after_click, selector: { role: button, text: Reset } }
      - { type: selector_text, selector: { role: timer }, value: "0:02" }
waive:
  drop left.peek() === 0 from !running() || left.peek() === 0: the prompt does not say what Start does at 0:00
