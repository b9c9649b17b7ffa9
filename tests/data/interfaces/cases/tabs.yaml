id: tabs
tier: T5
author: model
tags: [keyboard]
prompt: >
  A tab for each of pages, named by its title, and one tab panel with the text of the current one, whose tab has
  aria-selected="true". A click chooses a tab. The right and left arrow keys choose and focus its neighbour.
context:
  pages:
    - { title: Plan, text: Free }
    - { title: Bills, text: None due }
    - { title: Team, text: Only you }
state: { current: 0 }
assertions:
  - { type: selector_text, selector: &panel { role: tabpanel }, value: Free }
  - type: after_click
    selector: { role: tab, name: Bills }
    then: { type: selector_text, selector: *panel, value: None due }
  - type: after_press
    key: ArrowRight
    then:
      - { type: selector_focused, selector: { role: tab, name: Team } }
      - { type: selector_texts, selector: "[aria-selected=true]", values: [Team] }
  - type: after_press
    key: ArrowLeft
    then:
      - { type: selector_focused, selector: { role: tab, name: Bills } }
      - { type: selector_text, selector: *panel, value: None due }
  - type: after_press
    key: Shift
    then: { type: selector_text, selector: *panel, value: None due }
hidden:
  - context:
      pages: [{ title: Help, text: Ask us }]
    assertions:
      - { type: selector_text, selector: *panel, value: Ask us }
      - { type: selector_texts, selector: { role: tab }, values: [Help] }
