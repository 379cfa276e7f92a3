/* The public keys that a part is encrypted to: age's own, ssh-ed25519, and those of plugins. */
#pragma once

#include "base/data/buf.h"
#include "base/data/vec.h"

enum { KEY_SIZE = 32, SSH_WIRE_SIZE = 51, RECIPIENTS_MAX = 1024 };

enum key_type { KEY_X25519, KEY_SSH_ED25519, KEY_PLUGIN };

struct recipient {
	enum key_type type;
	uint8_t point[KEY_SIZE];	 /* the X25519 public key */
	uint8_t ssh_wire[SSH_WIRE_SIZE]; /* for an SSH key, as its protocol encodes it */
	char text[384];			 /* the canonical form, without any comment */
	char name[64];			 /* as its key file has it; may be empty */
};

struct recipients {
	struct recipient *items;
	size_t len, capacity;
};

void recipients_release(struct recipients *r);

MUST_USE bool recipient_of_x25519(const uint8_t point[KEY_SIZE], struct recipient *out,
				  struct err *e);
MUST_USE bool recipient_of_ssh(struct span wire, struct recipient *out, struct err *e);

bool key_is_private(struct span text);
/* Whether the text is meant as a key, of whatever type, rather than as the name of a file. */
bool recipient_is_literal(struct span text);

/* A key that is in the set already is not added again. Bad keys are ERR_USAGE. */
MUST_USE bool recipients_add(struct recipients *r, const struct recipient *key, struct err *e);
MUST_USE bool recipients_add_all(struct recipients *r, const struct recipients *more,
				 struct err *e);
/* One key, as in a recipients file or authorized_keys: options and comments are passed over. */
MUST_USE bool recipients_add_line(struct recipients *r, struct span line, struct err *e);
/* Every key of a file, which must have one. Errors name the line.
 * A key's name is the comment after it, or else that on the line before it.
 */
MUST_USE bool recipients_add_file(struct recipients *r, struct span file, struct err *e);

const struct recipient *recipients_find(const struct recipients *r, const char *text);
bool recipients_have(const struct recipients *r, const char *text);
