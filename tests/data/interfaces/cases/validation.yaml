id: validation
tier: T4
author: model
tags: [forms]
prompt: >
  A field labelled "Email" writes to email. Once the user has left it, set touched, and show an alert that says
  "Enter an email address" for as long as the text has no @.
state: { email: "", touched: false }
assertions:
  - type: after_type
    selector: &field { label: Email }
    value: mo
    then: &no-alert
      type: not
      assertion: { type: selector_visible, selector: { role: alert }, value: true }
  - type: after_blur
    selector: *field
    then:
      - { type: selector_text, selector: { role: alert }, value: Enter an email address }
      - { type: accessible }
  - { type: after_type, selector: *field, value: "@b", then: *no-alert }
