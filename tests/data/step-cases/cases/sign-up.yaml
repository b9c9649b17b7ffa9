id: sign-up
tier: T4
author: model
prompt: >-
  A form with a field "Email", a checkbox "I agree" and a button "Join", which is disabled until the email holds an @ and the box
  is ticked. Submitting calls join with the email, less spaces at its ends, and empties the field.
state: { email: "", agreed: false }
handlers: [join]
steps:
  - { type: selector_count, selector: "button:disabled", count: 1 }
  - { type: after_type, selector: { label: Email }, value: " a@b.c" }
  - { type: selector_count, selector: "button:disabled", count: 1 }
  - { type: after_check, selector: { label: I agree }, value: true }
  - { type: after_click, selector: { role: button, name: Join } }
  - { type: handler_called, name: join, args: [a@b.c] }
  - { type: selector_value, selector: { label: Email }, value: "" }
  - { type: selector_count, selector: "button:disabled", count: 1 }
  - { type: after_type, selector: { label: Email }, value: c@d.e }
  - { type: after_check, selector: { label: I agree }, value: false }
  - { type: selector_count, selector: "button:disabled", count: 1 }
  - { type: after_check, selector: { label: I agree }, value: true }
  - { type: after_input, selector: { label: Email }, value: cd }
  - { type: selector_count, selector: "button:disabled", count: 1 }
