# A microlanguage with the size of that in Brouwer, Crocker & Venhuizen, "Neural semantics": 22 words, 176 sentences.
# The subjects and the two sentence forms are the chapter's. Which actions are joined by "and" is a reconstruction.
format: 1

# Each phrase, with its wordings and their meanings. <name> stands for a phrase, or for a kind of entity in the world.
phrases:
  sentence:
    <person> <action>: with ?p = <person> (<action>)
    someone <action>: exists ?p in person (<action>)
    everyone <action>: forall ?p in person (<action>)

  action:
    <entering>: <entering>
    <asking>: <asking>
    <ordering>: <ordering>
    <consuming>: <consuming>
    <paying>: <paying>
    <leaving>: <leaving>
    <entering> and <asking>: <entering> and <asking>
    <entering> and <ordering>: <entering> and <ordering>
    <entering> and <leaving>: <entering> and <leaving>
    <asking> and <ordering>: <asking> and <ordering>
    <asking> and <paying>: <asking> and <paying>
    <asking> and <leaving>: <asking> and <leaving>
    <paying> and <ordering>: <paying> and <ordering>
    <paying> and <leaving>: <paying> and <leaving>
    <ordering> and <leaving>: <ordering> and <leaving>
    <consuming> and <leaving>: <consuming> and <leaving>

  entering:
    entered the <place>: enter(?p, <place>)
  asking:
    asked for a menu: ask_menu(?p)
  ordering:
    ordered <item>: order(?p, <item>)
  consuming:
    ate <food>: eat(?p, <food>)
    drank <beverage>: drink(?p, <beverage>)
  paying:
    paid: pay(?p)
  leaving:
    left: leave(?p)
