"""The phrases by which a page says that its domain is parked or for sale."""

import re

PARKED_PHRASE = re.compile(
    r"(?:this|the) (?:domain|web ?site|web page)(?: name)?(?: [\w.-]+\.\w+)? "
    r"(?:is|may be|might be|has|has been) (?:now |currently )?"
    r"(?:for sale|available for (?:sale|purchase)|parked|expired)"
    r"|(?:\w\.[a-z]{2,6}|domain(?: name)?) (?:is|may be) for sale|(?:buy|purchase) this domain"
    r"|domain (?:name )?for sale|domain (?:has expired|is parked|parked)|^domain parking"
    r"|parked domain|(?:page|site) parked (?:free|by)"
    r"|domain (?:steht|ist) zum? verkauf|domain kaufen|diese domain (?:kann|wurde geparkt)"
    r"|domaine est (?:à|a) vendre|dominio est[aá] (?:en|a la) venta"
    r"|домен прода[её]тся|域名(?:正在)?出售",
    re.IGNORECASE,
)
