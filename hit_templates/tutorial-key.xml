<AnswerKey xmlns="{{ schemas }}/2005-10-01/AnswerKey.xsd">
  {% for example in examples %}
  <Question>
    <QuestionIdentifier>example_{{ loop.index }}</QuestionIdentifier>
    <AnswerOption><SelectionIdentifier>read</SelectionIdentifier><AnswerScore>1</AnswerScore></AnswerOption>
  </Question>
  {% endfor %}
  <QualificationValueMapping>
    <PercentageMapping><MaximumSummedScore>{{ examples | length }}</MaximumSummedScore></PercentageMapping>
  </QualificationValueMapping>
</AnswerKey>
