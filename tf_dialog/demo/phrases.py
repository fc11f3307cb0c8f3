"""What is said in the synthetic corpus: one wording for the assistant, many for its customers."""

# The fields of a search, in the order in which the assistant asks for them.
CHOICES = {
    "town": (
        "Ashford Vale",
        "Brackenmoor",
        "Côte Verte",
        "Dunmere",
        "East Harrowby",
        "Port Ellery",
        "St. Orrin",
        "Wexcombe",
    ),
    "bike": ("cargo bike", "e-bike", "mountain bike", "road bike", "tandem"),
    "plan": ("day pass", "weekend pass", "season ticket"),
}

WELCOME = "Hello! How can I help you today?"
ASK = {
    "town": "Which town will you be riding in?",
    "bike": "What would you like to ride?",
    "plan": "Which plan would you like?",
}
WAIT = "No problem, take your time."
OFFER_BEST = "The best-rated match is {name}. Shall I book it?"
OFFER_NEXT = "Then how about {name}?"
NOTHING_FOUND = "Sorry, no shop matches that. Would you like to change anything?"
NOTHING_LEFT = "Those are all the shops I found. Would you like to change anything?"
TELL = {
    "phone": "You can call them on {phone}.",
    "address": "{name} is at {address}.",
}
ASK_CODE = "Great! What is your membership code?"
BOOKED = "Your {bike} is booked at {name}. Anything else?"
FAREWELL = "Thanks for stopping by. Goodbye!"

FILLERS = ("Hmm. ", "OK. ", "Right. ", "Um... ", "Well... ", "Let's see. ", "Ah. ")
GREETINGS = ("Hi!", "Hello.", "Good morning!", "Hey there.", "Hi, anyone around?", "Evening!")
REQUESTS = (
    "I'd like to rent a bike{}.",
    "Can you find me a rental{}?",
    "I need some wheels{}, please.",
    "Could I book a ride{}?",
    "I'm looking for a bike shop{}.",
    "We want to go cycling{}!",
    "Help me hire something{}.",
)
DETAILS = {
    "town": (" in {}", " near {}", " around {}", " somewhere in {}"),
    "bike": (", ideally your best {}", " ({} preferred)", ", any {} will do", ", type: {}"),
    "plan": (" on a {}", " with a {}", " using the {}", ", {} if possible"),
}
ANSWERS = (
    "{new}.",
    "{new}, please.",
    "Let's say {new}.",
    "I was thinking {new}.",
    "Put me down for {new}!",
    "It has to be {new}.",
    "I'll go with {new}, thanks.",
    "Not {old} this time: {new}.",
    "{new}; I tried {old} last year.",
)
CHANGES = (
    "Actually, make that {new}.",
    "Sorry, I meant {new}.",
    "Can we switch to {new}?",
    "On second thought, {new} would be better.",
    "Change of plan: {new}!",
    "Could you try {new} instead of {old}?",
    "Forget {old}, I'd rather have {new}.",
)
HESITATIONS = (
    "Hang on a second.",
    "Let me think...",
    "One moment, I'm asking my sister.",
    "I'm not sure yet.",
    "Give me a minute, please.",
    "Wait, I need to check.",
)
MUSINGS = (
    "Maybe {}... no, let me think.",
    "My friend keeps saying {}, but I haven't decided.",
    "Last time it was {}. Give me a moment.",
)
DECLINES = (
    "No, not that one.",
    "Is there another shop?",
    "I'd rather not.",
    "Nope, what else have you got?",
    "I had a bad experience there.",
    "Show me the next one, please.",
    "Not {name}, please.",
)
ACCEPTS = (
    "Yes, please!",
    "Sounds good.",
    "Perfect, book it.",
    "That works for me.",
    "Go ahead!",
    "Sure, I'll take it.",
    "{name} it is.",
)
QUESTIONS = {
    "phone": (
        "What's their phone number?",
        "How can I call them?",
        "Do you have a number for the shop?",
        "I'd like to ring them.",
        "Phone number, please?",
    ),
    "address": (
        "Where is it?",
        "What's the address?",
        "How do I find the shop?",
        "Which street are they on?",
        "Where exactly is {name}?",
    ),
}
CODES = (
    "{code}",
    "It's {code}.",
    "My code is {code}.",
    "The card says {code}, I think.",
    "Here you go: {code}",
    "Use {code}, please.",
    "{code} is the one.",
)
GOODBYES = (
    "No, that's all. Thanks!",
    "Nothing else, goodbye.",
    "I'll leave it there, thank you.",
    "That's it for today.",
    "No thanks, bye!",
)
