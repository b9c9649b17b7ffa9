id: faq
tier: T4
author: model
prompt: >-
  Each of questions is a button named by its title. A click shows its answer in a paragraph and hides any other; a second click hides
  it. The open one's button has aria-expanded="true". open is the id of the open one, or null.
context:
  questions: [{ id: 1, title: Price, answer: Free }, { id: 2, title: Limits, answer: None }]
state: { open: null }
steps:
  - { type: after_click, selector: { role: button, name: Price } }
  - { type: selector_texts, selector: p, values: [Free] }
  - { type: after_click, selector: { role: button, name: Limits } }
  - { type: selector_texts, selector: p, values: [None] }
  - { type: selector_texts, selector: "[aria-expanded=true]", values: [Limits] }
  - { type: after_click, selector: { role: button, name: Limits } }
  - { type: selector_texts, selector: p, values: [] }
hidden:
  - context:
      questions: [{ id: 7, title: Returns, answer: Any time }, { id: 3, title: Delivery, answer: Monday }]
    state: { open: 3 }
    steps:
      - { type: selector_texts, selector: p, values: [Monday] }
