id: inbox
tier: T4
author: model
prompt: >-
  List the messages, an item for each with its subject as a heading, the word "New" if it is unread, and a button "Delete" that
  calls remove with its id. With no messages, a paragraph reads "Nothing here".
state:
  messages: [{ id: 4, subject: Rent, read: false }, { id: 9, subject: Lunch, read: true }]
functions:
  remove: { js: "(id) => messages.set(messages().filter((one) => one.id !== id))", doc: deletes a message }
steps:
  - { type: selector_visible, selector: { text: Nothing here }, value: false }
  - { type: selector_texts, selector: { role: heading }, values: [Rent, Lunch] }
  - { type: selector_visible, selector: { text: New } }
  - { type: after_click, selector: { role: button, name: Delete } }
  - { type: selector_texts, selector: { role: heading }, values: [Lunch] }
  - { type: selector_visible, selector: { text: New }, value: false }
hidden:
  - state: { messages: [{ id: 1, subject: Tax, read: true }, { id: 2, subject: Gym, read: true }] }
    steps:
      - { type: after_click, selector: { role: button, name: Delete, nth: 1 } }
      - { type: selector_texts, selector: { role: heading }, values: [Tax] }
      - { type: after_click, selector: { role: button, name: Delete } }
      - { type: selector_visible, selector: { text: Nothing here }, value: true }
