id: seats
tier: T4
author: model
prompt: >-
  Buttons "Fewer" and "More" change seats by one, and are disabled at 1 and at most. A status reads like "2 seats, $24", at price
  each. From bulk seats on, a paragraph reads "Group rate". "Book" calls book with the number of seats.
context: { price: 12, most: 4, bulk: 3 }
state: { seats: 2 }
handlers: [book]
steps:
  - { type: selector_visible, selector: { text: Group rate }, value: false }
  - { type: selector_text, selector: { role: status }, value: "2 seats, $24" }
  - { type: after_click, selector: { role: button, name: More } }
  - { type: after_click, selector: { role: button, name: More } }
  - { type: selector_text, selector: { role: status }, value: "4 seats, $48" }
  - { type: selector_visible, selector: { text: Group rate } }
  - { type: after_click, selector: { role: button, name: Book } }
  - { type: handler_called, name: book, count: 1, args: [4] }
  - { type: selector_texts, selector: "button:disabled", values: [More] }
hidden:
  - context: { price: 5 }
    steps:
      - { type: after_click, selector: { role: button, name: Fewer } }
      - { type: selector_text, selector: { role: status }, value: "1 seats, $5" }
      - { type: selector_texts, selector: "button:disabled", values: [Fewer] }
  - context: { most: 3, bulk: 2 }
    steps:
      - { type: selector_visible, selector: { text: Group rate }, value: true }
      - { type: after_click, selector: { role: button, name: More } }
      - { type: selector_texts, selector: "button:disabled", values: [More] }
      - { type: after_click, selector: { role: button, name: Fewer } }
      - { type: after_click, selector: { role: button, name: Book } }
      - { type: handler_called, name: book, args: [2] }
