id: wizard
tier: T4
author: model
prompt: >-
  A heading reads "Address", "Payment" or "Review" as step is 0, 1 or 2. "Back" is disabled on the first step. "Next" is there on the
  first two, and on the last "Finish" takes its place and calls finish.
state: { step: 0 }
handlers: [finish]
steps:
  - { type: selector_texts, selector: { role: button }, values: [Back, Next] }
  - { type: selector_texts, selector: "button:disabled", values: [Back] }
  - { type: selector_text, selector: { role: heading }, value: Address }
  - { type: after_click, selector: { role: button, name: Next } }
  - { type: after_click, selector: { role: button, name: Next } }
  - { type: selector_text, selector: { role: heading }, value: Review }
  - { type: selector_texts, selector: { role: button }, values: [Back, Finish] }
  - { type: after_click, selector: { role: button, name: Finish } }
  - { type: handler_called, name: finish, count: 1 }
  - { type: after_click, selector: { role: button, name: Back } }
  - { type: selector_text, selector: { role: heading }, value: Payment }
  - { type: after_click, selector: { role: button, name: Back } }
  - { type: selector_text, selector: { role: heading }, value: Address }
