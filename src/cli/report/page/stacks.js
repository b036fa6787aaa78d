// A stack, and the path from a root, as lists.

/** A shorter run would not get any shorter. */
const MIN_FOLDED_RUN = 3;

/**
 * @param {string} callee @param {number} call
 * @param {number} [blamed] the frame that names the site @param {Search} [search]
 */
function stackList(callee, call, blamed, search) {
  const list = element('ol', {className: 'stack'}, element('li', {}, quiet('at '), code(callee)));
  const frames = framesOf(call), isWhole = showsWhole();
  /** @param {number} frame */
  const folds = frame => !isWhole && codeFrames[frame].isStandard && !search?.frames[frame];
  for (let at = 0; at < frames.length; at++) {
    let run = 0;
    while (at + run < frames.length && folds(frames[at + run])) run++;
    // The outermost stays: it is the one that the program called.
    if (run >= MIN_FOLDED_RUN) {
      list.append(element('li', {}, quiet(`by ${run - 1} calls in the standard library`)));
      at += run - 1;
    }
    const frame = frames[at];
    list.append(element('li', {className: frame === blamed ? 'blamed' : ''}, quiet('by '),
        code(...marked(frameLabel(frame), search?.text ?? '')),
        codeFrames[frame].isInlined ? quiet(' [inlined]') : ''));
  }
  return list;
}

/** @param {RootPath} path @param {(id: string, name: string) => Child} nameSite */
function pathList({root, steps}, nameSite) {
  const list = element('ol', {className: 'stack'}, element('li', {}, 'kept alive by ', code(root)));
  steps.forEach((step, at) => {
    if (step.omitted_blocks) list.append(element('li', {}, `→ ${count(step.omitted_blocks, 'more block')}`));
    const blocks = step.blocks > 1 ? `a chain of ${number(step.blocks)} blocks` : count(step.bytes, 'byte');
    list.append(element('li', {}, `→ ${blocks} from `,
        ...at + 1 < steps.length ? [nameSite(step.site, step.name), `, at +${step.pointer_offset}`]
                                 : ['this site']));
  });
  return list;
}

/**
 * Draws what is under a summary only when it is opened.
 * @param {Child[]} label @param {() => Child[]} content
 */
function disclosure(label, content) {
  const inside = element('div', {});
  const heading = element('summary', {}, ...label);
  heading.onclick = () => inside.hasChildNodes() || inside.append(...content());
  return element('details', {}, heading, inside);
}
