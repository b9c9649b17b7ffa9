id: register
kind: app
tier: T3
author: model
prompt: >-
  Build a form with a field labelled "Username" and a button "Register" that submits it. A name of fewer than shortest
  characters is not sent, and an element with the role status reads "Too short". Any other is given to register.
  While that is under way the status reads "Saving" and the button is disabled. The status then reads like
  "Welcome, ada", or on failure gives the error's message, and the button works again.
context:
  shortest: 3
  taken: [admin]
functions:
  register:
    doc: promises to save a name, and rejects if the name is taken
    js: >-
      (name) => new Promise((resolve, reject) =>
      setTimeout(() => (taken.includes(name) ? reject(new Error(name + ' is in use')) : resolve()), 800))
steps:
  - { type: after_type, selector: { label: Username }, value: ad }
  - { type: after_click, selector: { role: button, name: Register } }
  - { type: selector_text, selector: { role: status }, value: Too short }
  - { type: after_type, selector: { label: Username }, value: a }
  - { type: after_click, selector: { role: button, name: Register } }
  - { type: selector_text, selector: { role: status }, value: Saving }
  - { type: selector_attribute, selector: { role: button }, name: disabled, value: true }
  - { type: after_wait, ms: 1000 }
  - { type: selector_text, selector: { role: status }, value: "Welcome, ada" }
  - { type: handler_called, name: register, count: 1, args: [ada] }
hidden:
  - context:
      shortest: 2
      taken: [jo]
    steps:
      - { type: after_type, selector: { label: Username }, value: jo }
      - { type: after_press, key: Enter }
      - { type: after_wait, ms: 1000 }
      - { type: selector_text, selector: { role: status }, value: jo is in use }
      - { type: selector_attribute, selector: { role: button, name: Register }, name: disabled, value: null }
