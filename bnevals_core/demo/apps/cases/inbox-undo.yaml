id: inbox-undo
kind: app
tier: T4
author: model
prompt: >-
  Show messages as a list. Each item has its subject in an <h3>, and a button "Archive" that takes it off the list at
  once. A button "Undo" then appears for five seconds, and puts the message back in its old place. Only if that time
  runs out is archive called, with the message's id. Archiving another message meanwhile makes the first one final
  there and then, and starts the five seconds again.
context:
  messages:
    - { id: 11, subject: Invoice }
    - { id: 12, subject: Lunch }
    - { id: 13, subject: Roadmap }
handlers: [archive]
steps:
  - { type: selector_texts, selector: h3, values: [Invoice, Lunch, Roadmap] }
  - { type: after_click, selector: { role: button, text: Archive, within: { role: listitem, text: Lunch } } }
  - { type: selector_texts, selector: h3, values: [Invoice, Roadmap] }
  - { type: after_click, selector: { role: button, text: Undo } }
  - { type: after_wait, ms: 6000 }
  - { type: selector_texts, selector: h3, values: [Invoice, Lunch, Roadmap] }
  - { type: after_click, selector: { role: button, text: Archive, within: { role: listitem, text: Roadmap } } }
  - { type: after_wait, ms: 5500 }
  - { type: handler_called, name: archive, count: 1, args: [13] }
  - { type: selector_visible, selector: { role: button, text: Undo }, value: false }
hidden:
  - context:
      messages:
        - { id: 4, subject: Tickets }
        - { id: 5, subject: Minutes }
    steps:
      - { type: after_click, selector: { role: button, text: Archive, within: { role: listitem, text: Tickets } } }
      - { type: after_wait, ms: 3000 }
      - { type: after_click, selector: { role: button, text: Archive } }
      - { type: handler_called, name: archive, count: 1, args: [4] }
      - { type: after_wait, ms: 3000 }
      - { type: after_click, selector: { role: button, text: Undo } }
      - { type: selector_texts, selector: h3, values: [Minutes] }
