id: tickets
kind: app
tier: T1
author: model
prompt: >-
  Let a visitor choose how many tickets to buy, starting with one. The buttons "Fewer" and "More" change the number.
  "Fewer" is disabled at 1, and "More" at limit. An element with the role status reads like "2 for $24", where each
  ticket costs price. The button "Book" calls book with the number.
context: { price: 12, limit: 3 }
handlers: [book]
steps:
  - { type: selector_text, selector: { role: status }, value: 1 for $12 }
  - { type: selector_attribute, selector: { role: button, name: Fewer }, name: disabled, value: true }
  - { type: after_click, selector: { role: button, name: More } }
  - { type: after_click, selector: { role: button, name: More } }
  - { type: selector_text, selector: { role: status }, value: 3 for $36 }
  - { type: selector_attribute, selector: { role: button, name: More }, name: disabled, value: true }
  - { type: after_click, selector: { role: button, name: Fewer } }
  - { type: after_click, selector: { role: button, name: Book } }
  - { type: handler_called, name: book, count: 1, args: [2] }
hidden:
  - context: { price: 45, limit: 2 }
    steps:
      - { type: after_click, selector: { role: button, name: More } }
      - { type: selector_text, selector: { role: status }, value: 2 for $90 }
      - { type: selector_attribute, selector: { role: button, name: More }, name: disabled, value: true }
      - { type: after_click, selector: { role: button, name: Fewer } }
      - { type: after_click, selector: { role: button, name: Book } }
      - { type: handler_called, name: book, count: 1, args: [1] }
