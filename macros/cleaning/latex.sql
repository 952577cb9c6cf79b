{#
  Remove LaTeX's comments, as in remove_comments_mapper. These are the lines that start with `%`, and what follows an
  unescaped `%`. The character before it stays.
  Example: {{ remove_latex_comments("e'% draft\\n5\\\\% up% check'") }} => '5\% up'
#}
{% macro remove_latex_comments(text, inline=true, whole_lines=true) -%}
  {%- set steps = {} -%}
  {%- do steps.update({'(?m)^%[^\\n]*\\n?': ''}) if whole_lines -%}
  {%- do steps.update({'(?m)^((?:[^\\\\%\\n]|\\\\[^\\n])+)%[^\\n]*': '\\1'}) if inline -%}
  {{ replace_patterns(text, steps) }}
{%- endmacro %}

{#
  Remove what comes before the first chapter, section or the like, as in remove_header_mapper. A text without one
  stays whole, or with `drop_headless` becomes empty.
  Example: {{ remove_latex_header("'\\usepackage{x} \\section{One} Hi'") }} => '\section{One} Hi'
#}
{% macro remove_latex_header(text, drop_headless=false) -%}
  {%- set heading = '\\\\(?:part|chapter|(?:sub){0,2}section|(?:sub)?paragraph)\\*?(?:\\[[^\\]]*\\])?\\{' -%}
  {{ replace_patterns(text, {'^.*?(' ~ heading ~ ')' ~ ('|^.*' if drop_headless): '\\1'}) }}
{%- endmacro %}

{#
  Cut a LaTeX text off at its appendix or its references, as in remove_bibliography_mapper.
  Example: {{ remove_latex_bibliography("'The end.\\bibliography{refs} x'") }} => 'The end.'
#}
{% macro remove_latex_bibliography(text) -%}
  {%- set opening = '\\\\(?:appendix|bibliography\\{|begin\\{(?:thebibliography|references|REFERENCES)\\})' -%}
  {{ replace_patterns(text, {opening ~ '.*': ''}) }}
{%- endmacro %}
