"""What train.py does when its data is conversations. Only the assistant's turns are in the loss."""

import argparse
from dataclasses import replace

import numpy as np
from text_recipes import for_fine_tuning

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.resuming import as_it_began
from scratchnn.cli.run_folder import RunFolder
from scratchnn.datasets.catalogue import open_sources
from scratchnn.datasets.conversations import Conversation, split_conversations
from scratchnn.layers.cross_entropy import perplexity
from scratchnn.notices import notify
from scratchnn.runs.progress import format_scores
from scratchnn.text.chat_template import ChatTemplate
from scratchnn.text.files import Document
from scratchnn.training.batches import ByLength
from scratchnn.training.evaluation import mean_loss

MAX_TOKENS = 1024  # in one conversation: attention's memory grows with the square of the length


def encode(
    conversations: list[Conversation], template: ChatTemplate, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs and the targets, each (N, T) and padded."""
    examples = [template.example(messages) for messages in conversations]
    for messages, (ids, _) in zip(conversations, examples, strict=True):
        if len(ids) > limit:
            raise nn.InputError(
                f"the conversation that ends {messages[-1]['content'][-40:]!r} has {len(ids):,} "
                f"tokens, and the limit is {limit:,}: shorten it, or leave it out"
            )
    return nn.pad(ids for ids, _ in examples), nn.pad(targets for _, targets in examples)


def train_on_conversations(
    args: argparse.Namespace, documents: list[Document], writer: nn.Writer
) -> None:
    template, limit = ChatTemplate(writer.tokenizer), min(writer.model.context, MAX_TOKENS)
    valid, test = (open_sources(x or [], "text", args.encoding) for x in (args.valid, args.test))
    splits = split_conversations(documents, valid, test, args.seed)
    data = {name: encode(split, template, limit) for name, split in splits.items()}

    recipe = replace(for_fine_tuning(writer), dropout=0, recurrent_dropout=0)
    recipe = as_it_began(options.with_options(recipe, args), args)
    if recipe.dropout:
        writer.model = nn.with_vocabulary(writer.model, len(writer.tokenizer), **recipe.dropouts())
    fit_options = recipe.fit_options()
    batch_tokens = fit_options.pop("batch_size") * fit_options.pop("time_size")
    run = RunFolder(args, "chat", recipe, splits["test"])

    trainer = nn.Trainer(writer.model, recipe.new_optimizer())
    trainer.fit(
        *data["train"],
        **fit_options | run.checkpointing(trainer, writer),
        batch_tokens=batch_tokens,
        minutes=args.minutes,
        valid=data["valid"],
        callbacks=[lambda epoch: run.save_model(writer) if epoch.is_best else None],
    )

    # Show how the model now answers the first question of a conversation that it has not seen.
    said = {message["role"]: message["content"] for message in reversed(splits["test"][0])}
    chat = nn.Chat(writer, said.get("system"), length=100, seed=args.seed)
    notify(f"> {said.get('user', '')}")
    print(chat(said.get("user", "")), flush=True)

    loss = mean_loss(writer.model, ByLength(*data["test"], batch_tokens, shuffle=False))
    scores = {"loss": loss, "perplexity": perplexity(loss)}
    print(f"\ntest: {format_scores(scores)}")
    run.save_results(trainer, writer, {name: len(split) for name, split in splits.items()}, scores)
