#include "util/token.h"

#include "util/text.h"

#include <crypt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SHA-512 crypt at its fewest rounds. The nonces do the work of the salt. */
#define HASH_SETTING "$6$rounds=1000$bindcheck$"

void token_draw(char text[RANDOM_TEXT_SIZE])
{
	snprintf(text, RANDOM_TEXT_SIZE, "%016" PRIx64 "%016" PRIx64, random_bits(), random_bits());
}

char *token_prove(const struct handshake *handshake, enum prover prover)
{
	if (strlen(handshake->coordinators_nonce) != RANDOM_TEXT_SIZE - 1 ||
	    strlen(handshake->ranks_nonce) != RANDOM_TEXT_SIZE - 1)
		return text_format("%s", "");
	AUTO_TEXT phrase = text_format("%d%s%s%s", prover, handshake->coordinators_nonce,
	                               handshake->ranks_nonce, handshake->token);
	struct crypt_data *scratch = must_calloc(1, sizeof(*scratch));
	const char *hash = crypt_rn(phrase, HASH_SETTING, scratch, sizeof(*scratch));
	char *proof = text_format("%s", hash ? hash : "");

	free(scratch);
	return proof;
}

bool token_verify(const struct handshake *handshake, enum prover prover, const char *proof)
{
	AUTO_TEXT expected = token_prove(handshake, prover);

	/* Timing gives nothing away, since each pair of nonces is tried once. */
	return *expected && !strcmp(expected, proof);
}
