//! SOAP: the envelope that is sent, and the JSON that comes back.
